"""Students whose memory has traces at several timescales."""
