uint8[] data
