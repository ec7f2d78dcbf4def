"""The asyncio daemon around the engine."""
