#!/bin/bash
echo '{"the": 2, "fox": 1, "saw": 1, "hen": 1}' >counts.json
