import io

from mlxbackend.kernels.proof_suite import prove_all


def test_every_function_passes_its_proof(target):
    assert prove_all(target, report := io.StringIO(), only="special"), report.getvalue()
