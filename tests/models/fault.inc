/* A model lists its faults as its mtype, one to a line, and the search plants the one that $FAULT
 * numbers: they count from the last, and zero is none. So one build of a model serves for all. */
mtype fault;

inline choose_fault() { c_code { now.fault = atoi(getenv("FAULT")); } }
