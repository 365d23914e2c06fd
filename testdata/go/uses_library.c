/* Calls cgo_sleeper.go, which is linked in as a shared library or an archive. */
void Serve(void);

int main(void)
{
	Serve();
	return 0;
}
