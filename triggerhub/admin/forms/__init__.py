"""Forms that are generated from the declarations of settings.

A `Shape` is a kind of field: it turns a manifest's value into form inputs, and binds submitted inputs to a `Part`. A
`Part` holds the value that was read back, and is what templates render. Validation is left to `config`.
"""
