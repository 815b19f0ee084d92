"""The HTML report and the cards that Jupyter shows, with their templates."""
