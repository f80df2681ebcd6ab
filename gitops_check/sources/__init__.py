"""Git repositories, charts, OCI artifacts and the working tree become trees."""
