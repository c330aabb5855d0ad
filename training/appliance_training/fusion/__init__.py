"""Fusion of visible and thermal pictures (Singh, Gyaourova, Bebis and Pavlidis)."""
