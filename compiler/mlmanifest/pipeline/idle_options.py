"""Options that nothing took, which can be known only after every job was read."""

from collections.abc import Container

from mlmanifest.diagnostics import Code, Report, suggestion
from mlmanifest.model.options import Options


def report_idle_options(
    options: Options, families: Container[str], roles: set[str], used: set[str], report: Report
) -> None:
    """Report options that met no format that takes them, no role of their name, or no placeholder."""
    for option in Options.declared:
        if option.key in options.values and option.formats and not any(name in families for name in option.formats):
            message = f"{option.key} does not apply to this format"
            report.add(Code.OPTION_CONFLICT, options.values.key_at(option.key), message, "remove it")
    known = {name.lower() for name in roles}
    for name in options.roles:
        if name.lower() not in known:
            report.add(
                Code.UNDEFINED_NAME,
                options.roles.key_at(name),
                f"there is no role '{name}'",
                suggestion(name, roles),
            )
    for given, code, effect in (
        (options.params, Code.NO_EFFECT, ""),
        (options.sweep, Code.PARAMETER, ", so the sweep's jobs are all the same"),
    ):
        for name in given.keys() - used:
            fix = f"write {{{{{name}}}}} in a command or env value, or remove it"
            report.add(code, given.key_at(name), f"nothing uses the parameter '{name}'{effect}", fix)
