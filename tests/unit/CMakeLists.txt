file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(gpubaton_unit_tests ${sources})
target_include_directories(gpubaton_unit_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpubaton_unit_tests PRIVATE gpubaton_checked ${GBT_CMOCKA})
target_link_options(gpubaton_unit_tests PRIVATE
                    LINKER:--wrap=gbt_api_name,--wrap=gbti_backend_for,--wrap=gbti_private_apis
                    LINKER:--wrap=gbti_handle_kind_of,--wrap=gbti_refusal_write,--wrap=gbti_assertion_failed)
add_test(NAME unit COMMAND gpubaton_unit_tests)
