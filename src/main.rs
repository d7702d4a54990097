fn main() {
    nanocode::main().end_process()
}
