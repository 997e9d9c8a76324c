"""The programs that Kith runs for itself when none is configured: MongoDB and Ollama."""
