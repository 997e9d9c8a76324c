"""Takes an event from a platform to its answer: the gateway, authentication, the dispatcher and the agent."""
