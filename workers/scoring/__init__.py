"""The worker's second process, which turns stored counts into published scores."""
