/* The process that answers a diagnose request. */
#pragma once

/* Reads the request from stdin, answers on stdout, and returns an exit status. */
int serve_diagnose_request(void);
