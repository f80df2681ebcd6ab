"""What the Application's project does not permit, and destinations that do not exist."""
