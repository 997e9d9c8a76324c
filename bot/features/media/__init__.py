"""Voice notes and photos coming in; speech, charts and files going out."""
