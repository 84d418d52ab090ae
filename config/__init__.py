"""The station file, and the deployment files made from it."""
