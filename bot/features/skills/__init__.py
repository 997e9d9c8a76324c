"""Skills: reusable instructions for a job, in the Agent Skills format."""
