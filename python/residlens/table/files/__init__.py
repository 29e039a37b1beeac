"""From a file to a table: find the layout, take out what is not data, and give each column its kind."""
