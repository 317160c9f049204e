"""Stage 2: documents to the model. A format is one row of `formats.FORMATS` and one reader."""
