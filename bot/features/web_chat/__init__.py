"""The chat on the web page: a channel like any other, whose messages wait in the database for the page to read."""
