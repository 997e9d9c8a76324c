"""Who is who: the people and things that Kith knows, and their names."""
