"""The scripts, styles and templates of the pages, and the server that shows them."""
