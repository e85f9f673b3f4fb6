"""Examples that run on throwaway servers: ./dev demo, and ./dev example NAME."""
