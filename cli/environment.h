/* Changes this process's environment so that the programs it starts run on Tenure. */
#ifndef TENURE_CLI_ENVIRONMENT_H
#define TENURE_CLI_ENVIRONMENT_H

/* Puts the folder of Tenure's libgc.so.1 first in LD_LIBRARY_PATH. */
void use_our_libgc(void);

/* These add to the end of TENURE_OPTIONS, where a setting overrides those before it. */
void add_setting(const char *setting);
void add_value(const char *name, const char *value);
void add_file(const char *name, const char *pattern);

/* The file that TENURE_OPTIONS gives for `trace`, for the caller to free; or NULL. */
char *trace_setting(void);

#endif
