"""What a room has promised and decided: /todo, /decisions and the weekly summary, kept as versioned facts."""
