"""What the rules are given: the Application, what it renders, and what is known of its Argo CD."""
