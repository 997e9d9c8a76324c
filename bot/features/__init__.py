"""What Kith can do, a folder for each feature. Features never import each other."""
