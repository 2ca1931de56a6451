"""Forms that are generated from the declarations of settings.

A shape turns a value, as a manifest has it, into a form's inputs, and binds inputs into a part. A part holds the value
that was read back and is what templates draw. Whether a value is valid is left to `config`.
"""
