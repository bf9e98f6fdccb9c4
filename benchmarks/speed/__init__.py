"""Times memory_adapters beside its peers. docs/speed.md has the method and the figures."""
