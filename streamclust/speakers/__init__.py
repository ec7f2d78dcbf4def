"""Who a turn belongs to, the moment it arrives."""
