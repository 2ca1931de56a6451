"""The only writer of definitions. The manifest, the API and the admin all come through here."""
