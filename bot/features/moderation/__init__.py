"""What admins use to look after a room, and the requests that members send them."""
