"""The local web page and its HTTP API. It needs the `web` extra."""
