"""Stage 2: documents to the model. A format is one row of `recognition.FORMATS` and one reader."""
