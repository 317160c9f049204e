"""0.1.0-pods/ is a project that release 0.1.0 rendered for the testbed's images. The tests with Argo CD upgrade it."""

import hashlib
from pathlib import Path

from harness import files_in


def test_the_fixture_is_as_it_was_made():
    digest = hashlib.sha256()
    for name, data in sorted(files_in(Path(__file__).with_name("0.1.0-pods")).items()):
        digest.update(name.encode() + b"\0" + data.replace(b"\r\n", b"\n") + b"\0")
    assert digest.hexdigest() == "2d019540413cc6fbc287b5b107f231a053383be877a0cff605c2f683f9440e7c"
