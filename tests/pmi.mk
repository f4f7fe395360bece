unit_tests += tests/unit/wire_test tests/unit/world_test
