/* A library whose static data holds a reference. */
__attribute__((visibility("default"))) void *plugin_root;
