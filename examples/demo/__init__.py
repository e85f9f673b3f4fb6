"""A guided tour on throwaway servers: ./dev demo."""
