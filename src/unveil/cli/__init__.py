"""The command line: it parses, calls and shows. Commands import their work only when run."""
