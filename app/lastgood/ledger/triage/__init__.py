"""From what has turned red to bisections."""
