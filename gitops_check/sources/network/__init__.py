"""What talking to any server needs: addresses, bounded HTTP requests and what a refusal proves."""
