"""Has the unread talk of a place read by a model: after a wait, or at once for someone who asks about it."""
