"""LangGraph's threads as stored bytes. It needs ormsgpack but not LangGraph, so exports use it."""
