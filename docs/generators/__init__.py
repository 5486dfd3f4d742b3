"""Each module writes some of the site's pages, from the code, when the site is built."""
