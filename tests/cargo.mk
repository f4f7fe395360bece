unit_tests += tests/unit/cargo_file_test
tests_unit_cargo_file_test_SOURCES = tests/unit/cargo_file_test.c daemon/cargo_file.c
