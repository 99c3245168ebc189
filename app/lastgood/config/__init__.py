"""What the operator tells the service: lastgood.toml and the environment."""
