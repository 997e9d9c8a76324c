"""/help, and the notice that a small model is answering."""
