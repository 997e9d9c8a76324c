"""Writing the Markdown pages that the wiki, skills and the persona share."""
