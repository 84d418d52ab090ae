"""What every part uses: errors, whole files, settings, server addresses and units."""
