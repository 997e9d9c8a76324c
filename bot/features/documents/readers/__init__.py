"""One reader for each kind of file. They run in the parser's process, and import their libraries only when used."""
